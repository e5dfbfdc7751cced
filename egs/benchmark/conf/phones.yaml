# Laid over the settings of egs/speechocean762, for the models that are timed.
systems: [si, ssgmm32]
hmm:
  # The models keep their size on a subset.
  min_frames_per_gaussian: 1
tuning:
  held_out_fraction: 0.0
