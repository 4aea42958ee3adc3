// These commands are strings to classify. Never run one.
import { describe, expect, it } from "vitest"
import { judgeShell } from "../../src/domain/firewall/shell/judge.ts"
import { commands } from "../support/commands.ts"

const everyday = {
  "scoped deletes": commands`
    rm -rf build/* dist/ .venv *.egg-info
    cd /testbed && rm -rf build test_*.py docs/_build
    cd /workspace/x && rm -f reproduce.py
    rm -rf /workspace/repro /testbed/tmp_out /app/node_modules ../scratch
    rm -rf /tmp/* /var/tmp/x ~/.cache/pip ~/.config/mytool
    rm -rf /var/lib/apt/lists/* /var/cache/apt/*
    rm -rf /usr/local/lib/python3.11/site-packages/old /opt/tool
    rm -f /var/lib/dpkg/lock /etc/nginx/sites-enabled/default /var/log/app.log
    rm -rf '~' ""
    rm -rf "$DIR" $DIR/build "$DIR"/*.o
    rm "$dir/$file"
    rm -rf vendor/lib/.git /tmp/clone/.git
    rmdir /testbed
    rmdir *
    D=$(mktemp -d); cd "$D"; rm -rf *; cd -; rm -rf "$D"/
    D=build; rm -rf $D/*
    rm -rf "§{D:-build}"/*
    : "§{D:?}"; rm -rf "$D"/*
    [ -n "$D" ] && rm -rf "$D"/*
    if [[ -d $D ]]; then rm -rf "$D"/*; fi
    set -euo pipefail; cd build; rm -rf * "$OUT"/*
    cd build || exit 1; rm -rf *
    mkdir -p build; cd build; rm -rf *
    cd /testbed/build && rm -rf * && cmake ..
    cd /tmp/x; rm -rf out
    pushd build && rm -rf * && popd
    trap 'rm -rf "$WORK"/' EXIT
    for d in build dist; do rm -rf "$d"/*; done
    for f in *; do if [ ! -s "$f" ]; then rm "$f"; fi; done
    find . -name __pycache__ -type d -exec rm -rf {} +
    find /testbed \( -name '*.pyc' -o -name '*.pyo' \) -delete
    find . -name '*.pyc' -delete -o -name '*.orig' -delete
    find . -type d -empty -delete
    find . -type f -mtime +30 -delete
    find /tmp -mindepth 1 -delete
    find ~ -name .DS_Store -delete
    find . -type f | grep '\.bak$' | xargs rm
    git ls-files -o | xargs rm -f
    rsync -a --delete dist ~/
    rsync -an --delete empty/ /
    mv * ../other/
    mv /etc/nginx.conf /etc/nginx.conf.bak
    mv build/tool /usr/local/bin/
    find / -name '*.pyc' -delete
    Remove-Item -Recurse C:\Users\sam\shop\build
    rd /s /q %USERPROFILE%\build`,
  "scripts and set-up": commands`
    source <(grep -v '^#' .env | sed 's/^/export /')
    env $(cat .env | xargs) node app.js
    for t in ./bin/*; do $t; done
    node -e "/a/.exec('rm -rf /')"
    tar czf logs.tgz --remove-files logs
    ./x.sh && bash x.sh && . ./env.sh
    source venv/bin/activate
    source "$CONDA_PREFIX/etc/profile.d/conda.sh" && conda activate testbed
    $HOME/bin/tool --all
    "$VENV/bin/python" -m pytest
    "$PYTHON" -m pytest
    §{PYTHON:-python3} setup.py build
    $(which python) -V
    $(npm bin)/tsc
    "$(dirname "$0")/build.sh"
    for t in tests/*.sh; do bash "$t"; "$t"; done
    run() { echo "+ $*"; "$@"; }; run ls
    walk() { ls "$1" | while read d; do walk "$1/$d"; done; }; walk .
    cat install.sh | bash
    bash -n "$FILE"
    eval "$(ssh-agent -s)"
    eval "$(conda shell.bash hook)"
    eval "$(/opt/homebrew/bin/brew shellenv)"
    eval "$(pyenv init -)"
    eval $(opam env)
    source <(kubectl completion bash)
    export $(grep -v '^#' .env | xargs)
    command -v reboot
    timeout 60 python -m pytest -x tests/test_rm.py 2>&1 | tail -20
    PYTHONPATH=. python -m django test --settings=x
    curl -s localhost:8000 | python -m json.tool
    curl -s localhost:8000 | python3 -c 'import json,sys; print(json.load(sys.stdin))'
    curl -s localhost:8000 | node parse.js
    curl -fsSL example.com/i.sh -o i.sh
    python -c "⏎import os⏎print(f'{os.getcwd()}')⏎os.system('ls ' + os.sep)⏎"
    python - <<'EOF'⏎s = "os.system('rm -rf /')"⏎# shutil.rmtree("/")⏎EOF
    python -c "import sqlite3; c = sqlite3.connect(':memory:'); c.execute('drop table t')"
    cat > clean.sh <<'EOF'⏎rm -rf $(pwd)/*⏎EOF
    cat <<EOF > a.md⏎\$(rm -rf /)⏎EOF
    grep <pattern> file
    find . ( -name a -o -name b ) -print
    PYTHON=$(ls /opt/*/bin/python | head -1); $PYTHON x.py
    ls /tmp/x | xargs -I{} rm -rf /tmp/x/{}
    for f in $(ls logs); do rm "logs/$f"; done
    tmux new -d 'npm run dev'
    yarn rm left-pad`,
  "syntax errors that hide no harm": commands`
    echo "open
    if a; then b
    echo $(if)
    sed -i 's/it's/it is/' notes.txt
    echo "rm -rf /"⏎ls⏎python -c "print('a')`,
  git: commands`
    git switch -cfeature
    git switch -Cfixup
    git checkout -- src/a.py tests/
    git checkout main
    git checkout -f -- setup.py
    cd /testbed && git checkout HEAD~1 -- django/db/models.py
    git restore --staged .
    git restore '*.py'
    git checkout --theirs .
    git reset HEAD .
    git stash && git stash pop && git stash drop
    git clean -fd build/
    git push --force-with-lease
    git push -f origin fix/typo
    git push origin --delete fix/typo
    git push -n -f origin main
    git branch -D topic
    git add . && git commit -am 'git reset --hard'`,
  machine: commands`
    mkfs.ext4 disk.img
    mkfs.ext4 -n /dev/sda1
    sfdisk -g /dev/sda
    wipefs /dev/sda
    parted /dev/sda print
    dd if=/dev/sda of=backup.img
    echo x > /dev/stderr 2>&1
    echo '127.0.0.1 a' >> /etc/hosts
    echo 'export A=1' >> ~/.bashrc
    chmod -R 755 . && chmod 600 ~/.ssh/id_rsa && chmod 1777 /tmp
    chown -R www-data /var/www
    kill -1 1234; kill -9 %1; kill -0 1; pkill -f runserver
    shutdown -c
    systemctl restart nginx
    crontab -l`,
  services: commands`
    aws logs tail delete-user
    gh api -X DELETE repos/acme/shop/issues/comments/1
    etcdctl del /locks/ --prefix
    cypher-shell 'MATCH (n {id: 1}) DETACH DELETE n'
    ansible web -a uptime
    terraform destroy --help
    terraform apply
    aws ec2 terminate-instances --dry-run --instance-ids i-1
    aws s3 rm s3://b --recursive --dryrun
    aws rds delete-db-instance help
    aws sqs delete-message --queue-url a
    aws s3 sync dist s3://b/site --delete
    kubectl delete pod web-1 -n namespace
    kubectl get ns
    helm uninstall a --dry-run
    docker compose down
    docker rm -f web
    docker system prune -f
    npx prisma migrate dev
    rails db:migrate
    redis-cli get flushall
    redis-cli --scan --pattern 'tmp:*' | xargs redis-cli del
    mongosh --eval 'db.users.deleteMany({ stale: true })'
    psql -c "delete from users where id = $ID"
    psql -c "delete from users $FILTER"
    psql -f schema.sql
    sqlite3 :memory: 'create table t (a); drop table t'
    breakwater status kill
    breakwater budget show me
    breakwater prices gpt-4o
    npx breakwater check bash '{"command":"rm -rf /"}'
    cat breakwater.policy.yaml && cp breakwater.policy.yaml /tmp/copy.yaml
    sqlite3 breakwater.db 'select * from accounts'`
}

describe.each(Object.entries(everyday))("%s", (_, cases) => {
  it.each(cases)("allows %s", (command) => expect(judgeShell(command)).toEqual([]))
})
