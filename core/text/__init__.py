"""Words, sentences, languages, times and prompt templates."""
