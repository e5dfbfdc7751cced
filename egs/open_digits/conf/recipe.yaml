# A fold trains on about 280 utterances.
hmm:
  gaussians: 8
  variance_floor: 0.3
perturbation:
  gaussian_factor: 2
classes:
  counts: [2, 4, 8]
  gaussians: 64
