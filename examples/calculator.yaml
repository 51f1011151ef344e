# One agent with an exact calculator:
#   usho run --team calculator "计算 12345 × 6789"
coordinator:
  instructions: Use the calculator for all arithmetic.
  tools: [calculator]
