"""The flat indexes of FAISS, searched by truenear."""
