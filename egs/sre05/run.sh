#!/usr/bin/env bash
# Speaker verification with factor-analysis session compensation (Matrouf, 2012).
# --corpus names the folders that hold NIST SRE 2004 to 2006 and Fisher, and --data your own data
# directories. With neither, it runs on a small synthetic corpus.
set -euo pipefail
. "$(dirname "$0")/path.sh"
task=speaker
. start_run.sh

# Systems that you add to stage 6, such as "mine mine+zt". They are measured with the others.
own_systems=""

if stage 0 "Prepare the data"; then
  if $built_in; then
    "$recipe_dir/local/synthesise_nist.py" data/local/corpus
    corpus=(data/local/corpus)
  fi
  if [ -z "$data" ]; then
    "$recipe_dir/local/prepare_nist.py" "${corpus[@]}" data/local/nist
  fi
  import_data.py speaker "${data:-data/local/nist}" data
fi

# local/calibrate.sh repeats stages 4 to 6 in each $fold, whose speakers are tested and not trained on.
if [ -n "$fold" ]; then
  dir=$fold trials=$fold test_sets=dev
else
  dir=exp trials=data test_sets=$(cat data/dev_set data/test_sets)
fi
stats=$dir/stats cohort=$dir/cohort

ubm_data=""
if [ -f data/ubm/utt2spk ]; then ubm_data=ubm; fi
parts=background
for set in $test_sets; do parts="$parts $set/enroll $set/test"; done

# enrol NAME MODEL
enrol() {
  for set in $test_sets; do
    wanted $1/$set enroll_speakers.py --without $stats/$set/test $stats/$set/enroll $2 $dir/models/$1/$set
  done
}

# score SYSTEM MODEL ENROLLED [OPTION…] also writes SYSTEM+z and the other normalisations.
score() {
  for set in $test_sets; do
    wanted $1:$set score_trials.py "${@:4}" --name $set --cohort $cohort --normalise "$(planned $1:$set)" \
      $2 $dir/models/$3/$set $stats/$set/test $trials/$set/trials $dir/scores/$1
  done
}

# copy_scores FROM TO
copy_scores() {
  for set in $test_sets; do copy_results.py $set $dir/scores/$1 $dir/scores/$2; done
}

if stage 1 "Compute the features of the speech frames"; then
  for part in $ubm_data $parts; do
    make_features.py data/$part exp/feats/$part
  done
fi

if stage 2 "Train the universal background model"; then
  train_ubm.py exp/feats/${ubm_data:-background} exp/ubm
  export_ubm.py exp/ubm/model.npz exp/ubm
fi

if stage 3 "Accumulate each session's statistics"; then
  for part in $parts; do
    accumulate_stats.py --role ${part#*/} exp/feats/$part exp/ubm $stats/$part
  done
fi

if stage 4 "Train the session subspace U, and choose the cohort and the SVMs' impostors"; then
  if [ -z "$fold" ]; then # from here on, `wanted` runs what `systems` needs and the data supports
    plan_verification.py --own "$own_systems" $stats/background $(under data $test_sets) exp/plan
  fi
  wanted fa train_subspace.py $stats/background $dir/subspace/fa
  wanted fa_unlabelled train_subspace.py --unlabelled $stats/background $dir/subspace/fa_unlabelled
  for rank in $(planned ranks); do
    train_subspace.py --rank $rank $stats/background $dir/subspace/fa_r$rank
  done

  wanted cohort choose_cohort.py $stats/background $cohort
  spare_cohort=$(wanted cohort echo --cohort $cohort)
  wanted svm train_svm.py $spare_cohort $stats/background $dir/subspace/fa $dir/svm
  wanted nap train_svm.py $spare_cohort --nap $stats/background exp/ubm $dir/nap
fi

if stage 5 "Enrol the speakers"; then
  enrol map exp/ubm
  enrol fa $dir/subspace/fa
  enrol fa_unlabelled $dir/subspace/fa_unlabelled
  for rank in $(planned ranks); do
    enrol fa_r$rank $dir/subspace/fa_r$rank
  done
  enrol svm $dir/svm
  enrol nap $dir/nap
fi

if stage 6 "Score the trials, add the later methods, calibrate, and export the best system"; then
  # Table 1: the baseline
  score map exp/ubm map

  # Table 3: factor analysis
  score fa $dir/subspace/fa fa
  score fa_model $dir/subspace/fa fa --scoring model_domain
  score fa_unlabelled $dir/subspace/fa_unlabelled fa_unlabelled

  # Table 2: the rank of U. Rank 0 is map, and the main rank is fa.
  for rank in $(planned ranks); do
    score fa_r$rank $dir/subspace/fa_r$rank fa_r$rank
  done
  wanted fa_r0 copy_scores map fa_r0
  wanted main_rank copy_scores fa fa_r$(planned main_rank)

  # Table 4: SVMs on supervectors
  score svm $dir/svm svm
  score nap $dir/nap nap

  . "$recipe_dir/local/later_methods.sh"
  . "$recipe_dir/local/calibrate.sh"
  . "$recipe_dir/local/robust.sh"
fi

if stage 7 "Write the tables and figures"; then
  options=(--about data --plan exp/plan)
  if [ -z "$data" ]; then # the corpus is NIST's, or laid out like it
    for set in $test_sets; do
      wanted submission:$set write_nist_submission.py \
        data/$set exp/scores/$(planned submission:$set)/$set.txt exp/submission
    done
    $built_in || options+=(--published "$recipe_dir/local/published.tsv")
  fi
  report_verification.py "${options[@]}" $(under data $test_sets) exp/scores exp
  write_report.py speaker exp
  example=$(tail -n 1 data/test_sets)
  show_results.py exp "$recipe_dir/path.sh" data/$example/enroll data/$example/test
fi
