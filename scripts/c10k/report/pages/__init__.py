"""The files of a report: the page, its Markdown, and the summaries for scripts."""
