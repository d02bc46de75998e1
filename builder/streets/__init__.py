"""From a source of street scenes to stored samples: survey, plan, and paint each job."""
