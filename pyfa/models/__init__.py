"""The estimators. Each training loop and each way to use a model is here once, for steps and Python alike."""
