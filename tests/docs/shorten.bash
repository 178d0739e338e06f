# shellcheck shell=bash
# Runs the manual's commands as they are written, but with less to do. Of two flags the later holds.
rehearse() {
  local few_rounds=(--rounds 8 --steps 2) less=()
  case "$*" in
    *--import*) ;;
    calibrate*) less=(--seconds 2) ;;
    measure*--ranks*) less=(--set side=64 --parts 2) ;;
    search*) less=(--evaluations 20 --top 2 --jobs 1) ;;
    tune*) less=(--evaluations 20 --top 1 --jobs 1 "${few_rounds[@]}") ;;
    validate*) less=("${few_rounds[@]}") ;;
    rules*) less=(--evaluations 100 --jobs 1) ;;
  esac
  command rehearse "$@" "${less[@]}"
}
