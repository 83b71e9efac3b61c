"""What a reviewer said about a result. It lies beside the predictions, never over them."""
