"""What a release is: its files, its versions, and how it opens and is checked."""
