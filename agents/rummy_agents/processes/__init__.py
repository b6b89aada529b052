"""Child processes and threads, which never outlive the run that started them."""
