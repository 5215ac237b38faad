"""The admins' Streamlit pages. They read `core.insight`, and enqueue work."""
