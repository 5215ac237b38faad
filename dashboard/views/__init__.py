"""One script a page. Streamlit would serve a folder named `pages` without the password."""
