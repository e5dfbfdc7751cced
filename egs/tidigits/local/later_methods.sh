# shellcheck shell=bash disable=SC2154
# The methods that the paper lacks, sourced by run.sh. Each adds to the si of those before it, as in
# si+sp+vtln. The plan wants them in the order below, but with +tri the copies come just before +sat.

# extend METHODS DATA trains all that builds on si$METHODS, whose training data is DATA.
extend() {
  local methods=$1 train=$2 si=$dir/si$1 next z

  for next in sp wp; do # more training data: copies at other speeds, or with warped filters
    if wanted si$methods+$next; then
      perturb_features.py $next $train $train+$next
      case $methods in
        *+tri*) train_triphones.py $train+$next $lang $si $si+$next ;; # more data allows a larger tree
        *) retrain_hmm.py --gaussians $(planned si$methods+$next) $train+$next $lang $si $si+$next ;;
      esac
      extend $methods+$next $train+$next
    fi
  done

  for next in vtln:train_vtln tri:train_triphones lda:train_lda sat:train_sat sub:train_subspace_gmm; do
    if wanted si$methods+${next%:*}; then
      ${next#*:}.py $train $lang $si $si+${next%:*}
      extend $methods+${next%:*} $train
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

for methods in $(planned starts); do # each changes the front end, and so begins from nothing
  options=() states=$(setting hmm.states_per_phone)
  case $methods in *+wide*) options+=(--sample-rate "$(planned wide_rate)") ;; esac
  case $methods in *+fine*) options+=(--front-end fine) states=$(setting fine.states_per_phone) ;; esac
  case $methods in *+cmn*) options+=(--normalise speaker_mean) ;; esac
  make_features.py "${options[@]}" $train $train$methods
  train_hmm.py --gaussians $(planned gaussians) --states-per-phone $states $train$methods $lang $dir/si$methods
  extend $methods $train$methods
done
