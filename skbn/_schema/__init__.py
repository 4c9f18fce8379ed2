"""The one place where frames, evidence and answers become arrays, and arrays become them."""
