# A fold trains on about 280 utterances.
systems:
  [si_adult, si, oracle_age, oracle_sex_age, ca, sw, sgmm, ssgmm, si+sp, si+wp, si+vtln, si+lda, si+sat, si+fine,
   si+fine+sp, si+fine+sp+sat, ssgmm2+fine+sp+sat, best]
best:
  among: [si+fine+tri+lda+sp+sat+sub]
hmm:
  gaussians: 8
  variance_floor: 0.3
perturbation:
  speeds: [0.8, 0.9, 1.1, 1.2]
  gaussian_factor: 2
sat:
  prior_frames: 500
classes:
  counts: [2, 4, 8]
  gaussians: 64
