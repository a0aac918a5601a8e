"""Reference implementations. They use none of the library's ladder, projectors or engines; lint-imports checks it."""
