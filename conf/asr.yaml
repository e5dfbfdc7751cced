# Defaults for recognition. A recipe's conf/ and --config lay their values over these.
# pyfa/settings/schema.py gives each setting's type and range.

# The systems to report. ca, sw and ssgmm stand for every count in classes.counts; sw8 names one.
# si, sw and ssgmm take any of +wide, +fine, +cmn, +sp, +wp, +vtln, +tri, +lda and +sat.
# si+tri takes +sub too. best is also exported, as exp/model.npz.
systems: [si_adult, si, oracle_age, oracle_sex_age, ca, sw, sgmm, ssgmm, si+sp, si+sp+sat, si+vtln, best]

best:
  # best is the one of these with the fewest errors in tuning. They are run even if `systems` lacks them.
  # With none, it is the system that pyfa recommends for the data, unless another of `systems` is clearly better.
  among: []
  # +wide takes the audio at its lowest rate, up to this. If you set features.sample_rate, this follows it.
  sample_rate: 16000

features:
  # Cepstra of mel-spaced or of linearly spaced filters. In place of the log energy, mfcc_0 has
  # the mean of the filters' logs, which is the zeroth cepstrum.
  type: mfcc  # mfcc | mfcc_0 | lfcc
  # Audio at a higher rate is resampled; audio at a lower rate is refused.
  sample_rate: 8000
  # The side to take from stereo files that reco2file_and_channel does not list.
  channel: none  # none | A | B
  frame_length_ms: 25.0
  frame_shift_ms: 10.0
  window: povey  # povey | hamming
  preemphasis: 0.97
  # Deviation of added noise on the 16-bit scale, seeded by the utterance id.
  dither: 0.0
  filters: 23
  low_hz: 20.0
  # Zero or less counts down from half the sample rate.
  high_hz: 0.0
  # Cepstra a frame, counting the log energy that replaces the first.
  cepstra: 13
  lifter: 22.0
  # Whether the log energy itself stays in the frame. Its delta does either way.
  keep_energy: true
  deltas: true
  # How many of the static columns also get a delta-delta.
  delta_deltas: 13
  # Drop the frames that the speech detector rejects.
  speech_only: false
  # By utterance, after frames are dropped. speaker_mean goes by utt2spk, as +cmn does.
  normalise: mean  # none | mean | mean_variance | speaker_mean

front_ends:
  # Laid over `features` for the systems with +fine.
  fine:
    frame_length_ms: 16.0
    normalise: mean_variance  # none | mean | mean_variance

# Speech detection: a small GMM on log energy. The speaker classes use it.
vad:
  gaussians: 2
  # Keep frames above the loudest Gaussian's mean less this many of its deviations.
  alpha: 2.0
  # Also keep frames this close to the loud ones, if they are 8 dB above the noise floor. 0 keeps none.
  quiet_db: 0.0

# Training skips and lists an utterance that is silent or cannot be aligned. A step fails
# when the skipped ones are more than both of these allow.
skip:
  max_count: 3
  max_fraction: 0.02

language:
  # Any word after any other, or a model estimated from the training transcripts. auto is a trigram for
  # sentences from over 30 words, and otherwise the loop. If the data has an lm.arpa, that is used instead.
  model: auto  # auto | loop | bigram | trigram
  # Of silence before, between and after words.
  silence_probability: 0.5
  # Whether `one` and `ONE` are different words.
  case_sensitive: false

hmm:
  states_per_phone: 3
  # In each state. It is halved until the training data has this many frames for each Gaussian.
  gaussians: 32
  min_frames_per_gaussian: 50
  # Start silence at a lower energy than speech. Otherwise every state starts the same.
  quiet_silence: true
  # Baum-Welch iterations: with one Gaussian, after each doubling, and at the full size.
  flat_iterations: 20
  split_iterations: 3
  final_iterations: 8
  # The least variance, as a share of that of all training frames.
  variance_floor: 0.01
  weight_floor: 0.00001
  # A Gaussian that has seen fewer frames keeps its mean and variance.
  min_count: 3.0

training:
  # Forward-backward drops states this far below a frame's best, in natural logs.
  beam: 150.0
  # A Gaussian takes no part of a frame at or below this posterior.
  min_posterior: 0.0001

# Unsupervised speaker classes.
classes:
  counts: [2, 4, 8, 16, 32]
  # In each class's GMM. It shrinks as hmm.gaussians does.
  gaussians: 256
  # The classes look at every n-th speech frame. Neighbouring frames say much the same about a voice.
  frame_step: 2
  # A class splits along the direction in which its utterances differ most, or along a random one.
  seeding: principal  # principal | random
  # A class's GMM is adapted from the common one, with this weight in frames on that prior.
  relevance: 10.0
  # Reassignment stops after this many iterations, or once no more than this share of utterances moves.
  iterations: 20
  settled_fraction: 0.005

# MLLR and MAP, for oracle_age, oracle_sex_age and ca. The relevance also serves sw.
adaptation:
  # Speech states are halved this many times into regression classes.
  tree_depth: 3
  # A regression class with fewer frames takes its parent's transform.
  min_frames: 2000.0
  # MAP's τ.
  relevance: 10.0

class_weights:
  iterations: 4

# sgmm and ssgmm.
stranded:
  iterations: 4
  # Frames of its starting values that are added to each row of a mixture transition matrix.
  # 0 is the paper's maximum likelihood. Training uses this value; tuning then chooses the decoder's.
  smoothing: 10.0
  # Each Gaussian's density is raised to this power, in training and decoding. Below 1 it gives the
  # matrices more say than the paper does. The decoding weights and beam are scaled with it.
  acoustic_scale: 1.0

fine:
  # In the place of hmm.states_per_phone. A phone lasts at least this many frames.
  states_per_phone: 4

# Each of +sp, +wp, +vtln, +lda and +sat starts from the si of the methods before it.
variants:
  # Of Baum-Welch, for each but +sat. After +tri, tri.iterations serves +lda and the copies.
  iterations: 6

# +sp and +wp train on a copy of the data for each of these, beside the original.
perturbation:
  speeds: [0.9, 1.1]
  warps: [0.9, 1.1]
  # With copies, a state has this many times hmm.gaussians.
  gaussian_factor: 1

vtln:
  # Each utterance takes one of these, or 1. Below 1 is a short vocal tract.
  warps: [0.76, 0.79, 0.82, 0.85, 0.88, 0.91, 0.94, 0.97, 1.03, 1.06, 1.09, 1.12, 1.15, 1.18]
  # In the GMM that chooses among them.
  gaussians: 64

# Phones in context, tied by a decision tree.
tri:
  # The most tied states, and the Gaussians of all of them together. 0 sizes them to the data.
  states: 0
  gaussians: 0
  # A state is split only if each half keeps this many frames, and the log-likelihood gains this much.
  min_frames: 100.0
  min_gain: 300.0
  # Each Gaussian's variance is drawn toward the mean of all, as by this many frames.
  variance_prior: 20.0
  # Of Baum-Welch, after the mixtures have grown. +lda and the copies each grow a new tree, and take as many.
  iterations: 1

lda:
  # Frames spliced on each side.
  context: 4
  dimensions: 40

sat:
  # Of Baum-Welch. The transforms are estimated again before every second one.
  iterations: 6
  # A speaker's transform is held near the identity by this many frames of the model's own.
  prior_frames: 200.0
  # A test speaker is decoded this many times to find it, before the decode that counts.
  passes: 2

# The subspace GMM of +sub.
sub:
  # The Gaussians that all states share, and the substates of all states together. 0 sizes them to the data.
  gaussians: 0
  substates: 0
  # Of a substate's vector. It is at most one more than the frames'.
  dimensions: 41
  iterations: 12
  # A state's score is the sum of its two log densities, under the subspace GMM and the plain one, times these.
  weight: 0.9
  gmm_weight: 0.3
  # Its search's beams and max_active are multiplied by this. It adapts in this many passes at least.
  widening: 1.2
  passes: 2

# Tuning starts from these weights, and they stand where there is nothing to tune on.
decoding:
  # The language model's log probabilities are multiplied by this.
  lm_weight: 7.0
  # Taken off a path's log score for each word.
  penalty: 20.0
  beam: 150.0

# The large-vocabulary search, which serves +tri, orders above 2, and vocabularies over 1,000 words.
search:
  # As under `decoding`. If you set those and not these, these follow them.
  lm_weight: 13.0
  penalty: 13.0
  beam: 170.0
  # The most phones that are active in a frame.
  max_active: 6000
  # Alternatives this far below the best path are kept, for tuning and confidences.
  lattice_beam: 80.0

# `pyfa align`, and align.py --textgrids.
align:
  # Whether each speaker gets a warp out of vtln.warps, and an fMLLR transform.
  adapt: true
  # An utterance whose words fit worse than this is flagged as a mismatch.
  min_fit: -1.5

# Each system's decoding weights are chosen on dev/. Without it, every system is first trained
# without this share of the training speakers, and tuned on them; 0 turns that off.
tuning:
  held_out_fraction: 0.2
  max_utterances: 1000
  # Not tried with a free loop.
  lm_weights: [4.0, 7.0, 10.0, 14.0]
  penalties: [-20.0, 0.0, 20.0, 40.0, 60.0, 90.0, 130.0]
  smoothings: [0.0, 10.0, 100.0, 1000.0]

scoring:
  # What the transcripts hold. The metric is wer or per.
  unit: word  # word | phone
  # Draws of speakers for an interval or a significance test.
  replicates: 10000

# Sizes of the built-in corpus.
synth:
  seed: 0
  # Speakers of each group, over train and test. TIDIGITS has 111, 114, 50 and 51.
  men: 24
  women: 24
  boys: 12
  girls: 12
  # Digit strings a speaker. TIDIGITS has 77.
  utterances: 22
