# shellcheck shell=bash disable=SC2154,SC2034  # the variables are shared with run.sh
# The methods that the paper lacks. Sourced by run.sh.

# paper_methods ENDING UBM BACKGROUND RANK: the paper's own, on other features or with more data.
paper_methods() {
  local ending=$1 ubm=$2 background=$3 rank=$4 fa=$dir/subspace/fa$1

  enrol map$ending $ubm
  score map$ending $ubm map$ending

  wanted fa$ending train_subspace.py --rank $rank $background $fa
  enrol fa$ending $fa
  score fa$ending $fa fa$ending
  score fa_model$ending $fa fa$ending --scoring model_domain
}

# later_methods ENDING BACKGROUND
later_methods() {
  local ending=$1 background=$2
  local cosine=$dir/subspace/fa_cosine$ending extractor=$dir/subspace/ivector$ending plda=$dir/ivector$ending

  score fa_linear$ending $dir/subspace/fa$ending fa$ending --scoring linear

  wanted fa_cosine$ending train_subspace.py --scoring cosine $background $cosine
  enrol fa_cosine$ending $cosine
  score fa_cosine$ending $cosine fa_cosine$ending

  wanted ivector$ending train_ivectors.py $background $extractor
  wanted ivector$ending train_plda.py $extractor $plda
  enrol ivector$ending $plda
  score ivector$ending $plda ivector$ending
}

later_methods "" $stats/background

# _aug also trains on copies of the background through simulated channels.
if wanted features_aug; then
  perturb_features.py channel exp/feats/background exp/feats_aug/background
  accumulate_stats.py --role background exp/feats_aug/background exp/ubm exp/stats_aug/background
fi
if wanted systems_aug; then
  paper_methods _aug exp/ubm $dir/stats_aug/background $(setting augmentation.rank)
  later_methods _aug $dir/stats_aug/background
fi

# _wide and _mel have features, a UBM, statistics and a cohort of their own.
for name in wide mel; do
  stats=$dir/stats_$name cohort=$dir/cohort_$name
  if wanted features_$name; then
    for part in $ubm_data $parts; do
      make_features.py --front-end $name data/$part exp/feats_$name/$part
    done
    train_ubm.py --no-import exp/feats_$name/${ubm_data:-background} exp/ubm_$name
    for part in $parts; do
      accumulate_stats.py --role ${part#*/} exp/feats_$name/$part exp/ubm_$name $stats/$part
    done
  fi
  if wanted systems_$name; then
    wanted cohort_$name choose_cohort.py $stats/background $cohort
    paper_methods _$name exp/ubm_$name $stats/background $(setting subspace.rank)
    later_methods _$name $stats/background
  fi
done
stats=$dir/stats cohort=$dir/cohort
