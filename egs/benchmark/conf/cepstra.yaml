# Laid over conf/asr.yaml, for the features that are compared with Kaldi's. Normalisation would bring in
# the rules for pauses, which overwrite frames of digital silence. Kaldi has no such rule.
features:
  normalise: none
