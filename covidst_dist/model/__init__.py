"""What a model is: likelihoods, latent terms and priors. Nothing here fits one."""
