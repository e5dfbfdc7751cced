# Laid over conf/speaker.yaml. The protocol fixes the sizes, and the rest suits the development folds.
systems:
  [map, fa, fa_model, fa_linear, svm, nap, fa_unlabelled, fa_r0, fa_r20, fa_r40, fa_r60, fa_r80, fa_r100, ivector,
   fa_linear_aug, fa_cosine, map_wide, fusion, best]
vad:
  alpha: 1.5
  quiet_db: 30
ubm:
  gaussians: 256
  iterations: 30
subspace:
  iterations: 30
cohort:
  adaptive_sessions: 200
