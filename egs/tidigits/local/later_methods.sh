# shellcheck shell=bash disable=SC2154
# The methods that the paper lacks, sourced by run.sh. Each adds to the si of those before it, as in
# si+sp+vtln. The plan wants them only in the order below.

# extend METHODS DATA trains all that builds on si$METHODS, whose training data is DATA.
extend() {
  local methods=$1 train=$2 si=$dir/si$1 next z

  for next in sp wp; do # more training data: copies at other speeds, or with warped filters
    if wanted si$methods+$next; then
      perturb_features.py $next $train $train+$next
      retrain_hmm.py --gaussians $(planned si$methods+$next) $train+$next $lang $si $si+$next
      extend $methods+$next $train+$next
    fi
  done

  for next in vtln lda sat; do # transforms of the frames
    if wanted si$methods+$next; then
      train_$next.py $train $lang $si $si+$next
      extend $methods+$next $train
    fi
  done

  if [ -n "$methods" ] && wanted alignment$methods; then # stages 6 and 7 again, from this si
    local alignment=$dir/alignment$methods
    align.py $train $lang $si $alignment
    for z in $(planned class_counts); do
      wanted sw$z$methods train_class_weights.py $train $lang $si $alignment $dir/classes/$z $dir/sw$z$methods
      wanted ssgmm$z$methods train_stranded.py $train $lang $dir/sw$z$methods $dir/ssgmm$z$methods
    done
  fi
}

extend "" $train

if wanted si+fine; then # a new start, with shorter frames and more states
  make_features.py --front-end fine $train $train+fine
  train_hmm.py --gaussians $(planned gaussians) --states-per-phone $(setting fine.states_per_phone) \
    $train+fine $lang $dir/si+fine
  extend +fine $train+fine
fi
