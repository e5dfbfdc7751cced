# shellcheck shell=bash disable=SC2154
# The methods that the paper lacks, sourced by run.sh. Each adds to the si of those before it, as in si+sp+vtln.

# extend METHODS DATA trains all that builds on si$METHODS, whose training data is DATA.
extend() {
  local methods=$1 train=$2 si=$dir/si$1 next z

  if wanted si$methods+fine; then
    make_features.py --front-end fine $train $train+fine
    train_hmm.py --gaussians $(planned si) --states-per-phone $(setting fine.states_per_phone) $train+fine $lang $si+fine
    extend +fine $train+fine
  fi
  for next in sp wp; do
    wanted si$methods+$next || continue
    perturb_features.py $next $train $train+$next
    retrain_hmm.py --gaussians $(planned si$methods+$next) $train+$next $lang $si $si+$next
    extend $methods+$next $train+$next
  done
  for next in vtln lda sat; do
    wanted si$methods+$next || continue
    train_$next.py $train $lang $si $si+$next
    extend $methods+$next $train
  done

  if [ -n "$methods" ] && wanted alignment$methods; then
    align.py $train $lang $si $dir/alignment$methods
    for z in $(planned class_counts); do
      wanted sw$z$methods train_class_weights.py $train $lang $si $dir/alignment$methods $dir/classes/$z $dir/sw$z$methods
      wanted ssgmm$z$methods train_stranded.py $train $lang $dir/sw$z$methods $dir/ssgmm$z$methods
    done
  fi
}

extend "" $train
