/** The free fields that other servers add to Chat Completions. One that adds answers, context or calls is not here. */

const sampling = `random_seed do_sample typical_p top_n_sigma repeat_penalty repeat_last_n length_penalty min_tokens
  ignore_eos stop_token_ids allowed_token_ids bad_words mirostat mirostat_tau mirostat_eta dynatemp_range
  dynatemp_exponent dry_multiplier dry_base dry_allowed_length dry_penalty_last_n dry_sequence_breakers xtc_probability
  xtc_threshold samplers min_keep`

const prompt = `safe_prompt prompt_mode add_generation_prompt continue_final_message add_special_tokens cache_prompt
  cache_salt truncate_prompt_tokens prompt_truncate_len context_length_exceeded_behavior document_image_limit
  document_page_limit`

const reasoning = `include_reasoning reasoning_format reasoning_split reasoning_history disable_reasoning clear_thinking`

const output = `grammar json_schema guided_json guided_regex guided_choice guided_grammar guided_decoding_backend
  guided_whitespace_pattern structured_outputs skip_special_tokens spaces_between_special_tokens
  include_stop_str_in_output echo n_probs prompt_logprobs return_token_ids return_tokens_as_token_ids timings_per_token
  perf_metrics_in_response tool_stream disable_tool_validation`

export const compatibleFields = `${sampling} ${prompt} ${reasoning} ${output}`
