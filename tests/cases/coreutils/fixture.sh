# The tree that every case starts from. Run by bash in an empty directory.

printf 'pear\napple\nBanana\napple\ncherry\n\nfig\nfig\nFig\ndate\nkiwi\nlime\n' > words
printf '10\n9\n-3\n2.5\n 7\n007\n1e3\n0\n-0\nx\n1K\n2M\n' > numbers
printf 'bob,25,NY\nalice,30,LA\ncarol,25,\ndave,4,NY\nno commas\n' > table
printf 'a\tb\tc\n\tindented\n        eight  spaces\nx  y\tz \n' > tabs
printf 'a 1\nb 2\nb 3\nd 4\n' > left
printf 'a x\nb y\nc z\n' > right
printf 'The quick brown fox jumps over the lazy dog.  It does so every day of\nthe week.\n\n\n\n  An indented paragraph follows, and it is long enough to be wrapped at least once by a formatter.\n' > prose

printf 'one two\r\nthree\r\n\r\none two\r\n' > crlf
printf '\xef\xbb\xbfname,age\nzoe,3\n' > bom
printf 'éclair à la crème\nÉcole\nzèbre\n日本語 テキスト\neagle\n' > accents
printf 'first\nsecond\nlast' > unended
printf '\x00\x01\xff\xfe bin\x80\n\xc3(\ttab\x7f\x1b[0m\n\x00end' > binary
: > empty

printf '#!/bin/sh\necho hi\n' > script
printf 'secret\n' > private
printf 'spaces\n' > 'two words'
mkdir -p dir/sub hollow
printf 'inner\n' > dir/file
printf 'deep\n' > dir/sub/deep
printf 'hidden\n' > dir/.hidden
ln -s file dir/link
ln -s words link
ln -s dir dirlink
ln -s nowhere dangling
chmod 755 script
chmod 600 private
chmod 750 dir/sub
touch -h -d '2020-02-03 04:05:06 UTC' -- * dir/* dir/.hidden dir/sub/deep .
