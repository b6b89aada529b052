"""What all reports share: figures as text, tables and pages. It knows no experiment."""
