"""Reading a site: the pages that a sitemap lists, or those under a URL."""
