"""One comparison of results, and its forms: report cards, tables, text, HTML and figures."""
