# Defaults for egs/benchmark. --config lays its values over these.
# pyfa/settings/schema.py gives each setting's type and range.

# What to time beside the peers. decode also times decode_stranded.
tasks: [mfcc, ubm_stats, u_iteration, train_pass, decode]  # mfcc | ubm_stats | u_iteration | train_pass | decode
# Whether to time egs/librispeech_asr too, which needs LibriSpeech. --kaldi-scripts also turns this on.
sentences: false
# Of each of speechocean762's two sets, which have 2,500. Fewer make a quick, rough run.
utterances: 2500

timing:
  # On a machine that is busy with other work, only cpu gives usable figures for the tasks.
  clock: wall  # wall | cpu
  # Each command runs this many times, or until it has used this many seconds. Its best time counts.
  repeats: 3
  enough_seconds: 10.0

kaldi:
  # Kaldi decodes at the narrowest of these beams whose PER is within this many points of the widest's.
  beams: [4.0, 5.0, 5.5, 6.0, 6.5, 7.0, 8.0, 12.0]
  per_margin: 0.2

# Whole recipes on generated data.
recipes:
  # Run on less data than the papers' and with a few systems, with one thread and with two.
  # The steps, commands and estimators of each are also timed, on two sizes of its built-in corpus.
  threads: [sre05, tidigits]  # sre05 | tidigits
  # A step is heavy if it takes this long with one thread.
  heavy_seconds: 5.0
  # The long runs: a recipe at the papers' sizes, or a million trials.
  long: []  # sre05 | tidigits | trials
  # Multiplies the amount of data in all of these.
  scale: 1.0
