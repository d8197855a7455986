# Does a retina image show signs of diabetic retinopathy? 1,151 rows, and the default spaces.
name: messidor
data: {source: messidor}
