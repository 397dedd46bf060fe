a: &x
  - {b: 1, c: [2]} # note
  - |
    text
d:
  <<: {e: *x}
---
items:
- 0x1f
- "q"
