"""What is made from stored runs: the HTML report, exports, comparisons and gates."""
