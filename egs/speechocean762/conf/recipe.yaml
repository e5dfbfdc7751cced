systems:
  [si_adult, si, oracle_age, oracle_sex_age, ca, sw, sgmm, ssgmm, si+sp, si+sp+vtln, si+sp+vtln+lda,
   si+sp+vtln+lda+sat, best]
sat:
  iterations: 16
# The words of the transcripts are phones.
language:
  model: bigram
  silence_probability: 0.2
# Sentences suit another start than digits do, and take longer to converge.
hmm:
  quiet_silence: false
  flat_iterations: 10
  final_iterations: 24
scoring:
  unit: phone
decoding:
  penalty: 0.0
  beam: 20.0
search:
  lm_weight: 8.0
  beam: 100.0
  lattice_beam: 50.0
tuning:
  max_utterances: 500
  lm_weights: [5.0, 7.0, 10.0]
  penalties: [-5.0, 0.0, 5.0]
  smoothings: [10.0, 1000.0]
