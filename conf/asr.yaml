# Defaults for recognition. A recipe's conf/ and --config lay their values over these.
# A comment at the end of a line is the rule that the value must meet.

# The systems to report. ca, sw and ssgmm stand for every count in classes.counts; sw8 names one.
# si, sw and ssgmm take any of +fine, +sp, +wp, +vtln, +lda and +sat. best is also exported, as exp/model.npz.
systems: [si_adult, si, oracle_age, oracle_sex_age, ca, sw, sgmm, ssgmm, si+sp, si+sp+sat, si+vtln, best]

best:
  # best is the one of these with the fewest errors in tuning. They are run even if `systems` lacks them.
  # An empty list stands for all of `systems` that need neither labels nor speaker ids.
  among: []

features:
  # Cepstra of mel-spaced or of linearly spaced filters.
  type: mfcc  # mfcc | lfcc
  # Audio at a higher rate is resampled; audio at a lower rate is refused.
  sample_rate: 8000  # >= 1000, <= 192000
  # The side to take from stereo files that reco2file_and_channel does not list.
  channel: none  # none | A | B
  frame_length_ms: 25.0  # >= 2, <= 200
  frame_shift_ms: 10.0  # >= 1, <= 200
  window: povey  # povey | hamming
  preemphasis: 0.97  # >= 0, <= 1
  # Deviation of added noise on the 16-bit scale, seeded by the utterance id.
  dither: 0.0  # >= 0
  filters: 23  # >= 3, <= 256
  low_hz: 20.0  # >= 0
  # Zero or less counts down from half the sample rate.
  high_hz: 0.0
  # Cepstra a frame, counting the log energy that replaces the first.
  cepstra: 13  # >= 2
  lifter: 22.0  # >= 0
  # Whether the log energy itself stays in the frame. Its delta does either way.
  keep_energy: true
  deltas: true
  # How many of the static columns also get a delta-delta.
  delta_deltas: 13  # >= 0
  # Drop the frames that the speech detector rejects.
  speech_only: false
  # By utterance, after frames are dropped.
  normalise: mean  # none | mean | mean_variance

front_ends:
  # Laid over `features` for the systems with +fine.
  fine:
    frame_length_ms: 16.0  # >= 2, <= 200
    normalise: mean_variance  # none | mean | mean_variance

# Speech detection: a small GMM on log energy. The speaker classes use it.
vad:
  gaussians: 2  # >= 2, <= 8
  # Keep frames above the loudest Gaussian's mean less this many of its deviations.
  alpha: 2.0
  # Also keep frames this close to the loud ones, if they are 8 dB above the noise floor. 0 keeps none.
  quiet_db: 0.0  # >= 0

# Training skips and lists an utterance that is silent or cannot be aligned. A step fails
# when the skipped ones are more than both of these allow.
skip:
  max_count: 3  # >= 0
  max_fraction: 0.02  # >= 0, <= 1

language:
  # Any word after any other, or a bigram estimated from the training transcripts.
  # If the data has an lm.arpa, that is used instead.
  model: loop  # loop | bigram
  # Of silence before, between and after words.
  silence_probability: 0.5  # > 0, < 1
  # Whether `one` and `ONE` are different words.
  case_sensitive: false

hmm:
  states_per_phone: 3  # >= 1, <= 10
  # In each state. It is halved until the training data has this many frames for each Gaussian.
  gaussians: 32  # >= 1, <= 256
  min_frames_per_gaussian: 50  # >= 1
  # Start silence at a lower energy than speech. Otherwise every state starts the same.
  quiet_silence: true
  # Baum-Welch iterations: with one Gaussian, after each doubling, and at the full size.
  flat_iterations: 20  # >= 1
  split_iterations: 3  # >= 1
  final_iterations: 8  # >= 1
  # The least variance, as a share of that of all training frames.
  variance_floor: 0.01  # > 0, <= 1
  weight_floor: 0.00001  # > 0, < 1
  # A Gaussian that has seen fewer frames keeps its mean and variance.
  min_count: 3.0  # >= 0

training:
  # Forward-backward drops states this far below a frame's best, in natural logs.
  beam: 150.0  # > 0
  # A Gaussian takes no part of a frame at or below this posterior.
  min_posterior: 0.0001  # >= 0, < 0.01

# Unsupervised speaker classes.
classes:
  counts: [2, 4, 8, 16, 32]  # >= 2, <= 256
  # In each class's GMM. It shrinks as hmm.gaussians does.
  gaussians: 256  # >= 1, <= 2048
  # The classes look at every n-th speech frame. Neighbouring frames say much the same about a voice.
  frame_step: 2  # >= 1
  # A class splits along the direction in which its utterances differ most, or along a random one.
  seeding: principal  # principal | random
  # A class's GMM is adapted from the common one, with this weight in frames on that prior.
  relevance: 10.0  # > 0
  # Reassignment stops after this many iterations, or once no more than this share of utterances moves.
  iterations: 20  # >= 2
  settled_fraction: 0.005  # >= 0, <= 1

# MLLR and MAP, for oracle_age, oracle_sex_age and ca. The relevance also serves sw.
adaptation:
  # Speech states are halved this many times into regression classes.
  tree_depth: 3  # >= 0, <= 10
  # A regression class with fewer frames takes its parent's transform.
  min_frames: 2000.0  # >= 1
  # MAP's τ.
  relevance: 10.0  # > 0

class_weights:
  iterations: 4  # >= 1

# sgmm and ssgmm.
stranded:
  iterations: 4  # >= 1
  # Frames of its starting values that are added to each row of a mixture transition matrix.
  # 0 is the paper's maximum likelihood. Training uses this value; tuning then chooses the decoder's.
  smoothing: 10.0  # >= 0
  # Each Gaussian's density is raised to this power, in training and decoding. Below 1 it gives the
  # matrices more say than the paper does. The decoding weights and beam are scaled with it.
  acoustic_scale: 1.0  # >= 0.01, <= 1

fine:
  # In the place of hmm.states_per_phone. A phone lasts at least this many frames.
  states_per_phone: 4  # >= 1, <= 10

# Each of +sp, +wp, +vtln, +lda and +sat starts from the si of the methods before it.
variants:
  # Of Baum-Welch, for each but +sat.
  iterations: 6  # >= 1

# +sp and +wp train on a copy of the data for each of these, beside the original.
perturbation:
  speeds: [0.9, 1.1]  # >= 0.5, <= 2
  warps: [0.9, 1.1]  # >= 0.5, <= 2
  # With copies, a state has this many times hmm.gaussians.
  gaussian_factor: 1  # >= 1, <= 8

vtln:
  # Each utterance takes one of these, or 1. Below 1 is a short vocal tract.
  warps: [0.76, 0.79, 0.82, 0.85, 0.88, 0.91, 0.94, 0.97, 1.03, 1.06, 1.09, 1.12, 1.15, 1.18]  # >= 0.5, <= 2
  # In the GMM that chooses among them.
  gaussians: 64  # >= 1, <= 2048

lda:
  # Frames spliced on each side.
  context: 4  # >= 0, <= 10
  dimensions: 40  # >= 1, <= 200

sat:
  # Of Baum-Welch. The transforms are estimated again before every second one.
  iterations: 6  # >= 1
  # A speaker's transform is held near the identity by this many frames of the model's own.
  prior_frames: 200.0  # >= 1
  # A test speaker is decoded this many times to find it, before the decode that counts.
  passes: 2  # >= 1, <= 10

# Tuning starts from these weights, and they stand where there is nothing to tune on.
decoding:
  # The language model's log probabilities are multiplied by this.
  lm_weight: 7.0  # >= 0
  # Taken off a path's log score for each word.
  penalty: 20.0
  beam: 150.0  # > 0

# Each system's decoding weights are chosen on dev/. Without it, every system is first trained
# without this share of the training speakers, and tuned on them; 0 turns that off.
tuning:
  held_out_fraction: 0.2  # >= 0, <= 0.5
  max_utterances: 1000  # >= 1
  # Not tried with a free loop.
  lm_weights: [4.0, 7.0, 10.0, 14.0]  # >= 0
  penalties: [-20.0, 0.0, 20.0, 40.0, 60.0, 90.0, 130.0]
  smoothings: [0.0, 10.0, 100.0, 1000.0]  # >= 0

scoring:
  # What the transcripts hold. The metric is wer or per.
  unit: word  # word | phone
  # Draws of speakers for an interval or a significance test.
  replicates: 10000  # >= 100, <= 1000000

# Sizes of the built-in corpus.
synth:
  seed: 0  # >= 0
  # Speakers of each group, over train and test. TIDIGITS has 111, 114, 50 and 51.
  men: 24  # >= 0, <= 676
  women: 24  # >= 0, <= 676
  boys: 12  # >= 0, <= 676
  girls: 12  # >= 0, <= 676
  # Digit strings a speaker. TIDIGITS has 77.
  utterances: 22  # >= 1, <= 77
