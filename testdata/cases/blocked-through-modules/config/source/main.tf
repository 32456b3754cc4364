resource "terraform_data" "good" {}
resource "terraform_data" "bad" {
  provisioner "local-exec" { command = "exit 1" }
}
output "good" { value = terraform_data.good.id }
output "bad" { value = terraform_data.bad.id }
