"""The admins' Streamlit pages. They read `core.admin.insight`, and enqueue work."""
