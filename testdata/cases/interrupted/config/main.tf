# The apply got one SIGINT while slow's provisioner ran.
resource "terraform_data" "done" {}
resource "terraform_data" "slow" {
  input = terraform_data.done.id
  provisioner "local-exec" { command = "touch started; exec sleep 20" }
}
resource "terraform_data" "never" { input = terraform_data.slow.id }
