"""What all reports share: wording, tables, plots and pages. It knows no experiment."""
