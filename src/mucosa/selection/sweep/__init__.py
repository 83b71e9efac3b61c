"""Training and measuring many candidates on one budget."""
