# Laid over conf/speaker.yaml for the built-in corpus only.
ubm:
  gaussians: 128
