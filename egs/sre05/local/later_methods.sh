# shellcheck shell=bash disable=SC2154,SC2034
# The methods that the paper lacks, sourced by run.sh.

# later_methods ENDING UBM BACKGROUND
later_methods() {
  local ending=$1 ubm=$2 background=$3 fa=$dir/subspace/fa$1
  local cosine=$dir/subspace/fa_cosine$1 extractor=$dir/subspace/ivector$1 plda=$dir/ivector$1

  if [ -n "$ending" ]; then # the paper's own systems, on other features or with more data
    wanted fa$ending train_subspace.py --rank $(planned fa$ending) $background $fa
    enrol map$ending $ubm
    enrol fa$ending $fa
    score map$ending $ubm map$ending
    score fa$ending $fa fa$ending
    score fa_model$ending $fa fa$ending --scoring model_domain
  fi
  score fa_linear$ending $fa fa$ending --scoring linear

  wanted fa_cosine$ending train_subspace.py --scoring cosine $background $cosine
  enrol fa_cosine$ending $cosine
  score fa_cosine$ending $cosine fa_cosine$ending

  wanted ivector$ending train_ivectors.py $background $extractor
  wanted ivector$ending train_plda.py $extractor $plda
  enrol ivector$ending $plda
  score ivector$ending $plda ivector$ending
}

later_methods "" exp/ubm $stats/background

# _aug trains on copies of the background through simulated channels too.
if wanted ending_aug && [ -z "$fold" ]; then
  perturb_features.py channel exp/feats/background exp/feats_aug/background
  accumulate_stats.py --role background exp/feats_aug/background exp/ubm exp/stats_aug/background
fi
wanted ending_aug later_methods _aug exp/ubm $dir/stats_aug/background

# _wide and _mel have features, a UBM and statistics of their own. A fold shares those of the run.
for name in wide mel; do
  wanted ending_$name || continue
  stats=$dir/stats_$name cohort=$dir/cohort_$name
  if [ -z "$fold" ]; then
    for part in $ubm_data $parts; do
      make_features.py --front-end $name data/$part exp/feats_$name/$part
    done
    train_ubm.py --no-import exp/feats_$name/${ubm_data:-background} exp/ubm_$name
    for part in $parts; do
      accumulate_stats.py --role ${part#*/} exp/feats_$name/$part exp/ubm_$name $stats/$part
    done
  fi
  wanted cohort_$name choose_cohort.py $stats/background $cohort
  later_methods _$name exp/ubm_$name $stats/background
done
stats=$dir/stats cohort=$dir/cohort
