#!/usr/bin/env bash
# Speaker verification with factor-analysis session compensation (Matrouf, 2012).
# --corpus names the folders that hold NIST SRE 2004 to 2006 and Fisher, and --data your own data
# directories. With neither, it runs on a small synthetic corpus.
set -euo pipefail
. "$(dirname "$0")/path.sh"
task=speaker
. start_run.sh

# Systems whose scores you add to $dir/scores in stage 6. They are measured with the others.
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

test_sets=$(cat data/dev_set data/test_sets) ubm_data=""
[ ! -f data/ubm/utt2spk ] || ubm_data=ubm
# local/calibrate.sh repeats stages 4 to 6 in each $fold, whose speakers are tested and not trained on.
[ -z "$fold" ] || test_sets=dev
dir=${fold:-exp} stats=${fold:-exp}/stats cohort=${fold:-exp}/cohort

parts="background $(for set in $test_sets; do echo $set/enroll $set/test; done)"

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
      $2 $dir/models/$3/$set $stats/$set/test ${fold:-data}/$set/trials $dir/scores/$1
  done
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

if stage 4 "See what the data supports, and train the session subspaces and the SVMs' impostors"; then
  [ -n "$fold" ] || plan_verification.py --own "$own_systems" $stats/background $(under data $test_sets) exp/plan
  wanted fa train_subspace.py $stats/background $dir/subspace/fa
  wanted fa_unlabelled train_subspace.py --unlabelled $stats/background $dir/subspace/fa_unlabelled
  for rank in $(planned ranks); do
    train_subspace.py --rank $rank $stats/background $dir/subspace/fa_r$rank
  done

  apart=""
  wanted cohort choose_cohort.py $stats/background $cohort
  ! wanted cohort || apart="--cohort $cohort"
  wanted svm train_svm.py $apart $stats/background $dir/subspace/fa $dir/svm
  wanted nap train_svm.py $apart --nap $stats/background exp/ubm $dir/nap
fi

if stage 5 "Enrol the speakers"; then
  enrol map exp/ubm
  for name in fa fa_unlabelled $(printf 'fa_r%s ' $(planned ranks)); do
    enrol $name $dir/subspace/$name
  done
  enrol svm $dir/svm
  enrol nap $dir/nap
fi

if stage 6 "Score the trials, add the later methods, calibrate, and export the best system"; then
  score map exp/ubm map
  score fa $dir/subspace/fa fa
  score fa_model $dir/subspace/fa fa --scoring model_domain
  score svm $dir/svm svm
  score nap $dir/nap nap
  for name in fa_unlabelled $(printf 'fa_r%s ' $(planned ranks)); do
    score $name $dir/subspace/$name $name
  done
  for name in $(planned same); do # fa_r0 is map, and the sweep's main rank is fa
    for set in $test_sets; do
      copy_results.py $set $dir/scores/$(planned same:$name) $dir/scores/$name
    done
  done

  . "$recipe_dir/local/later_methods.sh"
  [ -n "$fold" ] || . "$recipe_dir/local/calibrate.sh"
fi

if stage 7 "Write the tables and figures"; then
  options=(--about data --plan exp/plan)
  $built_in || [ -n "$data" ] || options+=(--published "$recipe_dir/local/published.tsv")
  for set in $([ -n "$data" ] || echo $test_sets); do
    wanted submission:$set write_nist_submission.py data/$set exp/scores/$(planned submission:$set)/$set.txt exp/submission
  done
  report_verification.py "${options[@]}" $(under data $test_sets) exp/scores exp
  write_report.py speaker exp
  show_results.py exp "$recipe_dir/path.sh" data/${test_sets##*[[:space:]]}/{enroll,test}
fi
