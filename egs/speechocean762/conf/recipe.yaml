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
  lm_weight: 12.0
  penalty: 9.0
  beam: 120.0
  lattice_beam: 70.0
  max_active: 2000
# Learners speak slowly, so a phone's neighbours lie further away.
lda:
  context: 7
tuning:
  max_utterances: 500
  lm_weights: [5.0, 7.0, 10.0]
  penalties: [-5.0, 0.0, 5.0]
  smoothings: [10.0, 1000.0]
