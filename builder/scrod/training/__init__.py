"""Training the LoRA that outpaints a street around a car."""
