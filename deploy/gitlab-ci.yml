# Set GITLAB_TOKEN (an access token with the scope `api`), REMUDA_IMAGE (built from deploy/Dockerfile),
# and KUBECONFIG as a variable of type File. Without a kubeconfig, add --offline.
remuda-plan:
  image: {name: $REMUDA_IMAGE, entrypoint: [""]}
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  resource_group: remuda-plan-$CI_MERGE_REQUEST_IID
  script:
    # The runner's checkout belongs to another user than the image's.
    - export HOME=/tmp && printf '[safe]\n\tdirectory = %s\n' "$CI_PROJECT_DIR" > /tmp/.gitconfig
    - remuda plan . --base "origin/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME" --comment
