#!/usr/bin/env bash
# Recognition of sentences, from monophones to speaker-adapted triphones and a subspace GMM.
# --corpus names a folder that holds LibriSpeech; without it, it is downloaded. For your own sentences,
# --data takes a folder with train/, test/ and lexicon.txt, and perhaps lm.arpa and dev/.
set -euo pipefail
. "$(dirname "$0")/path.sh"
task=asr
. start_run.sh

if stage 0 "Prepare the data"; then
  if [ -z "$data" ]; then
    "$recipe_dir/local/prepare_sentences.py" ${corpus[@]+"${corpus[@]}"} data/prepared
  fi
  import_data.py asr "${data:-data/prepared}" data
fi

test_sets=$(<data/test_sets)
dev=$(<data/dev_set) # empty if the data has none
train=exp/feats/train lang=exp/lang dir=exp/final

# decode SYSTEM also tunes its weights first, if there is a dev/.
decode() {
  [ -z "$dev" ] || tune_decoding.py exp/feats/dev $lang $dir/$1 exp/tuned/$1
  for set in $test_sets; do
    decode.py ${dev:+--weights exp/tuned/$1/weights.txt} exp/feats/$set $lang $dir/$1 exp/decode/$1
  done
}

if stage 1 "Make features"; then
  rate=$(<data/sample_rate) most=$(setting best.sample_rate)
  ((rate > 0 && rate < most)) || rate=$most
  for set in train $dev $test_sets; do
    make_features.py --sample-rate "$rate" data/$set exp/feats/$set
  done
fi

if stage 2 "Make the lexicon and the language model"; then
  options=()
  if [ -f data/lexicon.txt ]; then options+=(--lexicon data/lexicon.txt); fi
  if [ -f data/lm.arpa ]; then options+=(--lm data/lm.arpa); fi
  prepare_lang.py ${options[@]+"${options[@]}"} $train $lang
fi

if stage 3 "Train monophones, then triphones, with LDA and with adaptation to each speaker"; then
  train_hmm.py --shortest 500 $train $lang $dir/si
  train_triphones.py $train $lang $dir/si $dir/si+tri
  train_lda.py $train $lang $dir/si+tri $dir/si+tri+lda
  train_sat.py $train $lang $dir/si+tri+lda $dir/si+tri+lda+sat
fi

if stage 4 "Decode with them"; then
  decode si+tri+lda+sat
fi

if stage 5 "Train again with copies at other speeds, and add a subspace GMM"; then
  perturb_features.py sp $train $train+sp
  train_triphones.py $train+sp $lang $dir/si+tri+lda $dir/si+tri+lda+sp
  train_sat.py $train+sp $lang $dir/si+tri+lda+sp $dir/si+tri+lda+sp+sat
  train_subspace_gmm.py $train+sp $lang $dir/si+tri+lda+sp+sat $dir/si+tri+lda+sp+sat+sub
fi

if stage 6 "Decode with that, and export it"; then
  best=si+tri+lda+sp+sat+sub
  decode $best
  for set in $test_sets; do copy_results.py $set exp/decode/$best exp/decode/best; done
  export_transcriber.py ${dev:+--weights exp/tuned/$best/weights.txt} --about data $lang $dir/$best exp
fi

if stage 7 "Score, and write the report"; then
  score_recognition.py --about data $(under data $test_sets) exp/decode exp
  write_report.py asr exp
  show_results.py exp "$recipe_dir/path.sh" data/${test_sets%%[[:space:]]*}
fi
