#!/usr/bin/env bash
# One phase of Kaldi's system for sentences, at the sizes of its mini_librispeech recipe and with one job.
# usage: kaldi_sentences.sh PHASE KALDI_BIN KALDI_SCRIPTS DATA WORK_DIR
set -euo pipefail
phase=$1 programs=$2 scripts=$3 source=$4
cd "$5"
export PATH=$PWD/utils:$PWD/utils/parallel:$programs:$PATH LC_ALL=C
one=(--nj 1 --cmd run.pl)

case $phase in
  features)
    cp -RL "$scripts/steps" "$scripts/utils" .
    chmod -R u+w steps utils
    mkdir -p conf local data
    cp -R "$source"/{train,test,dict} data
    cp steps/scoring/score_kaldi_wer.sh local/score.sh
    : >path.sh
    printf '%s\n' --use-energy=false --sample-frequency=8000 >conf/mfcc.conf
    utils/prepare_lang.sh data/dict '<unk>' data/lang_parts data/lang
    for set in train test; do
      steps/make_mfcc.sh "${one[@]}" data/$set
      steps/compute_cmvn_stats.sh data/$set
    done
    ;;
  training)
    utils/subset_data_dir.sh --shortest data/train 500 data/short
    steps/train_mono.sh "${one[@]}" --boost-silence 1.25 data/short data/lang exp/mono
    steps/align_si.sh "${one[@]}" --boost-silence 1.25 data/train data/lang exp/mono exp/mono_ali
    steps/train_deltas.sh --boost-silence 1.25 2000 10000 data/train data/lang exp/mono_ali exp/deltas
    steps/align_si.sh "${one[@]}" data/train data/lang exp/deltas exp/deltas_ali
    steps/train_lda_mllt.sh --splice-opts "--left-context=3 --right-context=3" 2500 15000 \
      data/train data/lang exp/deltas_ali exp/lda
    steps/align_si.sh "${one[@]}" --use-graphs true data/train data/lang exp/lda exp/lda_ali
    steps/train_sat.sh 2500 15000 data/train data/lang exp/lda_ali exp/sat
    ;;
  aligning)
    cp -R "$source/train" data/new
    steps/make_mfcc.sh "${one[@]}" data/new
    steps/compute_cmvn_stats.sh data/new
    steps/align_fmllr.sh "${one[@]}" data/new data/lang exp/sat exp/sat_ali
    ;;
  graph)
    utils/format_lm.sh data/lang "$source/lm.arpa.gz" data/dict/lexicon.txt data/lang_test
    utils/mkgraph.sh data/lang_test exp/sat exp/sat/graph
    ;;
  decoding)
    steps/decode_fmllr.sh "${one[@]}" exp/sat/graph data/test exp/sat/decode
    ;;
esac
