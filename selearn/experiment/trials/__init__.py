"""What a trial is, and running one. It knows nothing of plans, workers or stores."""
