# Defaults for speaker verification. A recipe's conf/ and --config lay their values over these.
# pyfa/settings/schema.py gives each setting's type and range.

# docs/verification.md defines the systems. One that the data cannot support is left out, and the table says so.
# fa_r<rank> is fa at another rank.
# The ending _aug also trains on simulated channels, and _wide and _mel use those front ends.
# best is exported as exp/model.npz.
systems:
  [map, fa, fa_model, fa_linear, svm, nap, fa_unlabelled, fa_r0, fa_r20, fa_r40, fa_r60, fa_r80, fa_r100, ivector,
   fa_cosine, fusion, best]
# Each adds a row to every system but fa_unlabelled and the rank sweep. as is adaptive S-norm.
normalisations: [z, t, zt, as]  # z | t | zt | as

# The rows named in these two sections are run even if `systems` lacks them.
fusion:
  systems: [fa_cosine_wide+as, fa_cosine_mel+as]
best:
  # best is robust, if that is listed and the data supports it. The others are then not run for it.
  # Otherwise it is the one with the lowest Cllr on the development trials.
  among: [robust, fa_cosine+as, ivector+as, fusion]

# The verifier that trains and calibrates through simulated rooms, noises and lines.
robust:
  front_ends: [wide, mel, pitch]  # wide | mel | pitch
  # Of each front end's UBM.
  gaussians: 128
  # Directions that are removed from each front end's supervectors.
  rank: 140
  # Sessions, of all conditions, that normalise its scores.
  cohort: 500
  # It trains on about this many background sessions at most, and on 45 seconds of each.
  sessions: 1000

calibration:
  # Without a dev/, the development trials come from this many folds of held-out background speakers.
  folds: 3
  # With fewer target trials than this, best is not chosen: it is fusion, or else the first of best.among.
  min_targets: 100

classifier:
  # Columns of U in train_classifier.py. With 0, nothing is compensated.
  rank: 40

# These set the threshold of the exported model, and the point at which calibration is most careful.
decision:
  # That a trial is a target.
  prior: 0.01
  miss_cost: 10.0
  false_alarm_cost: 1.0

features:
  # Cepstra of mel-spaced or of linearly spaced filters.
  type: lfcc  # mfcc | mfcc_0 | lfcc
  # Audio at a higher rate is resampled; audio at a lower rate is refused.
  sample_rate: 8000
  # The side to take from stereo files that reco2file_and_channel does not list.
  channel: none  # none | A | B
  frame_length_ms: 20.0
  frame_shift_ms: 10.0
  window: hamming  # povey | hamming
  preemphasis: 0.97
  # Deviation of added noise on the 16-bit scale, seeded by the utterance id.
  dither: 0.0
  filters: 24
  low_hz: 300.0
  # Zero or less counts down from half the sample rate.
  high_hz: 3400.0
  # Cepstra a frame, counting the log energy that replaces the first.
  cepstra: 20
  lifter: 0.0
  # Whether the log energy itself stays in the frame. Its delta does either way.
  keep_energy: false
  deltas: true
  # How many of the static columns also get a delta-delta.
  delta_deltas: 11
  # Drop pauses, and sounds that are not speech.
  speech_only: true
  # By utterance, after frames are dropped.
  normalise: mean_variance  # none | mean | mean_variance

# Each of these is laid over `features` for the systems whose names end in it. They keep the whole band.
front_ends:
  wide:
    type: lfcc  # mfcc | mfcc_0 | lfcc
    filters: 32
    low_hz: 20.0
    high_hz: 0.0
    cepstra: 24
    keep_energy: true
  mel:
    type: mfcc  # mfcc | mfcc_0 | lfcc
    filters: 24
    low_hz: 20.0
    high_hz: 0.0
    cepstra: 20
    keep_energy: true
  # Only for robust. It is fine enough to hear the pitch.
  pitch:
    type: mfcc  # mfcc | mfcc_0 | lfcc
    frame_length_ms: 32.0
    filters: 56
    low_hz: 20.0
    high_hz: 0.0
    cepstra: 36
    keep_energy: true

# Speech against pauses: a small GMM on log energy.
vad:
  gaussians: 2
  # Keep frames above the loudest Gaussian's mean less this many of its deviations.
  alpha: 2.0
  # Also keep frames this close to the loud ones, if they are 8 dB above the noise floor. 0 keeps none.
  quiet_db: 0.0

ubm:
  gaussians: 512
  # With less data than this, the UBM gets fewer Gaussians.
  min_frames_per_gaussian: 100
  # Utterances are drawn across the speakers until they have this many frames.
  max_frames: 10000000
  # EM after each doubling, on a share of the frames; then EM at full size. Its last iteration sees
  # all frames, and the earlier ones ever fewer, down to about 500 for each Gaussian.
  iterations_per_split: 4
  iterations: 20
  # As a share of the variance of all frames.
  variance_floor: 0.01
  # A Kaldi DiagGmm to use in place of training.
  kaldi_model: ""

# The session subspace U.
subspace:
  # Also the number of directions that nap removes.
  rank: 40
  iterations: 10
  # Deviation of U's random start, in the UBM's standard deviations.
  initial_scale: 0.006

cosine:
  # Of U in fa_cosine.
  rank: 70

ivector:
  rank: 100
  iterations: 6
  # At most one less than the background has speakers.
  lda_dimensions: 60

augmentation:
  # Of each background session, each through its own simulated telephone channel.
  copies: 2
  # Of U in fa_aug, fa_model_aug and fa_linear_aug.
  rank: 60

enroll:
  # The relevance factor of MAP and of factor analysis.
  relevance: 14.0
  # For a speaker with several sessions. One session gets one iteration.
  iterations: 3

scoring:
  # Frame scores sum this many of the UBM's best Gaussians.
  top_gaussians: 10

# The impostors of Z-, T- and ZT-norm: background sessions of the model's sex.
cohort:
  sessions: 200
  # A cohort takes no more than this share of them, since the SVMs train against the rest.
  max_share: 0.5
  # Adaptive S-norm pools the sexes, and takes this many of the highest scores.
  adaptive_sessions: 100

svm:
  # At most this many background sessions are negatives, and as many train nap's projection.
  impostors: 3000
  # LIBSVM's C.
  cost: 1.0

evaluation:
  # Resamplings of the speakers, for the 95% intervals.
  replicates: 1000

# Scores in NIST's format. A trial is accepted when its score exceeds the threshold.
submission:
  system: fa+zt
  threshold: 3.5

# Training skips and lists an utterance that is silent or cannot be aligned. A step fails
# when the skipped ones are more than both of these allow.
skip:
  max_count: 3
  max_fraction: 0.02

# Which part of the NIST corpora to use.
nist:
  sex: male  # male | female | both
  # A year whose discs or key are absent is left out.
  test_sets: both  # both | sre05 | sre06
  # The paper's trials (det7 in 2005, det3 in 2006), or all of the core condition.
  condition: paper  # paper | core
  # Your own trial list for a year, used unfiltered. See docs/corpora.md.
  sre05_trials: ""
  sre06_trials: ""

# Sizes of the built-in corpus, for each sex of nist.sex.
synth:
  seed: 0
  # Calls in the Fisher layout, for the UBM.
  ubm_calls: 40
  # Speakers in the SRE 2004 layout, and the calls of each.
  background_speakers: 60
  background_sessions: 8
  # Speakers in each of the SRE 2005 and 2006 layouts, and the test calls of each.
  test_speakers: 40
  test_sessions: 5
  # Other speakers' models that each test call is tried against.
  impostor_models: 20
  # The length of a call.
  seconds: 15.0
