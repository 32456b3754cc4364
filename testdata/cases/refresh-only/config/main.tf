# Applied, then f.txt deleted, then planned with -refresh-only.
resource "local_file" "f" {
  filename = "f.txt"
  content  = sensitive("SECRET_drifted")
}
resource "terraform_data" "kept" {}
