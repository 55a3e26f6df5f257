"""Pictures, figures and self-contained HTML reports."""
